// A worker that passes latentd's sound on to a port: first the sample rate, and then frames.

const RETRY_MS = 500;
const SILENCE_MS = 3000;

onmessage = ({ data: address, ports: [port] }) => connect(address, port);

function connect(address, port) {
  const socket = Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });
  let heard = true;
  const watchdog = setInterval(() => (heard ? (heard = false) : socket.onclose()), SILENCE_MS);
  socket.onmessage = ({ data }) => {
    heard = true;
    if (typeof data === "string") port.postMessage(Number(data));
    else port.postMessage(data, [data]);
  };
  socket.onclose = () => {
    clearInterval(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    setTimeout(connect, RETRY_MS, address, port);
  };
}
