// Lets riak-js run on today's Node.js, and keeps all of its requests to the two ports that the test holds.
'use strict';
const http = require('http');

const request = http.request;
const deadPortInTests = '64208';

http.request = (options, callback) => {
  // The client gives these three as getters of a prototype, which Node.js no longer reads.
  const { path, headers, method } = options;
  const port = String(options.port) === deadPortInTests ? process.env.DEAD_PORT : process.env.HTTP_PORT;
  return request({ host: '127.0.0.1', port: Number(port), path, headers, method }, callback);
};
