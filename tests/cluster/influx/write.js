// Usage: node write.js URL BUCKET COUNT VALUE [TRIES]. Writes that many points, and prints how it went.
'use strict';
const {setTimeout} = require('node:timers/promises');
const {InfluxDB, Point} = require('@influxdata/influxdb-client');

const [url, bucket, count, value, tries = 1] = process.argv.slice(2);
const options = {batchSize: 10000, maxRetries: tries - 1};
const api = new InfluxDB({url, token: 'unused'}).getWriteApi('org', bucket, 'ms', options);
for (let i = 0; i < Number(count); i++) {
  api.writePoint(new Point('tilt').tag('site', 'Pier 3').tag('axis', 'x').floatField('angle', Number(value) + i)
      .intField('n', i).stringField('note', 'a "b", c').timestamp(1700000000000 + i));
}

// Sends what the client has kept for a retry, sooner than it would by itself.
async function send(left) {
  try {
    await api.flush(true);
  } catch (error) {
    if (left === 1) throw error;
    await setTimeout(200);
    await send(left - 1);
  }
}

send(Number(tries))
    .then(() => console.log('{}'), (error) => console.log(JSON.stringify({status: error.statusCode, code: error.code})))
    .finally(() => api.dispose());
