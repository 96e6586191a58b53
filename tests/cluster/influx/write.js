// Usage: node write.js URL BUCKET COUNT VALUE. Writes that many points, and prints how it went.
'use strict';
const {InfluxDB, Point} = require('@influxdata/influxdb-client');

const [url, bucket, count, value] = process.argv.slice(2);
const api = new InfluxDB({url, token: 'unused'}).getWriteApi('org', bucket, 'ms', {batchSize: 10000, maxRetries: 0});
for (let i = 0; i < Number(count); i++) {
  api.writePoint(new Point('tilt').tag('site', 'Pier 3').tag('axis', 'x').floatField('angle', Number(value) + i)
      .intField('n', i).stringField('note', 'a "b", c').timestamp(1700000000000 + i));
}
api.close().then(() => console.log('{}'), (error) => console.log(JSON.stringify({status: error.statusCode, code: error.code})));
