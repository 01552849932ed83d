// @arcasdk/core, with a stored ticket and its own WSDLs. It supports only `issue`, with one sale per call.

const net = require("node:net");
const fs = require("node:fs");
const readline = require("node:readline");

const MAX_ATTEMPTS = 500;
const VAT_IDS = { 10.5: 4, 21: 5 };

// The package's defaults are ARCA's real hosts.
const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...parameters) {
  const [{ host }] = parameters.flat();
  if (host !== "127.0.0.1") {
    console.error(`refused a connection to ${host}`);
    process.exit(1);
  }
  return connect.apply(this, parameters);
};

// Other modules copy these as they load.
const directory = require("node:path").dirname(require.resolve("@arcasdk/core"));
const { Endpoints } = require(`${directory}/infrastructure/soap/config/endpoints.types`);
for (const name in Endpoints) Endpoints[name] = process.argv[2] + new URL(Endpoints[name]).pathname;

const { Arca } = require("@arcasdk/core");
const billing = new Arca({
  cuit: 20111111112,
  cert: fs.readFileSync("sandbox.crt", "utf8"),
  key: fs.readFileSync("sandbox.key", "utf8"),
  ticketPath: process.cwd(),
  useSoap12: false,
}).electronicBillingService;

const roundToCents = (amount) => Math.round(amount * 100) / 100;

function prepare([line], day) {
  const base = roundToCents(line.quantity * line.unit_price);
  const vat = roundToCents((base * line.vat) / 100);
  return {
    ...{ CantReg: 1, PtoVta: 1, CbteTipo: 6, Concepto: 1, DocTipo: 99, DocNro: 0, CondicionIVAReceptorId: 5 },
    ...{ CbteFch: day.replaceAll("-", ""), MonId: "PES", MonCotiz: 1 },
    ...{ ImpTotal: roundToCents(base + vat), ImpNeto: base, ImpIVA: vat, ImpTotConc: 0, ImpOpEx: 0, ImpTrib: 0 },
    Iva: [{ Id: VAT_IDS[line.vat], BaseImp: base, Importe: vat }],
  };
}

async function retry(voucher) {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    try {
      if ((await billing.createNextVoucher(voucher)).cae) return 1;
    } catch (error) {
      if (error.code !== "ECONNRESET") throw error;
    }
  }
  return 0;
}

async function serve() {
  for await (const text of readline.createInterface({ input: process.stdin })) {
    const { keys, carts, day } = JSON.parse(text);
    const response = { wall_ms: [], done: 0 };
    for (const voucher of keys.map((_, index) => prepare(carts[index % carts.length], day))) {
      const started = performance.now();
      response.done += await retry(voucher);
      response.wall_ms.push(performance.now() - started);
    }
    console.log(JSON.stringify(response));
  }
}

serve();
