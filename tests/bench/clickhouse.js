// Runs ClickHouse's embedded engine: node clickhouse.js MODULE FOLDER CONFIG
// Each line of input is a query. Each answer is its length in bytes, on a line, and then its CSV.
const [modulePath, folder, config] = process.argv.slice(2);
const session = new (require(modulePath).Session)(folder, {connectionArgs: [`--config-file=${config}`]});

require('readline')
  .createInterface({input: process.stdin})
  .on('line', (query) => {
    const answer = Buffer.from(session.query(query, 'CSV'));
    process.stdout.write(Buffer.concat([Buffer.from(`${answer.length}\n`), answer]));
  });
