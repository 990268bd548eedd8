// Preloaded into the reference server, which would listen on every interface.
// This gives it a port on loopback, and prints the port's number.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port) {
  return listen.call(this, Number(port), "127.0.0.1", () => console.log(this.address().port));
};
