version: 1
models:
  default: {url: "${env:MODEL_URL:-http://127.0.0.1:9/v1}", name: any}
agents:
  clerk: {run: "agents:clerk", owner: shop}
  payer: {run: "agents:payer", owner: shop}
groups:
  leads: [ann]
flows:
  week:
    steps: [{wait: 7d}, {ask: nap, with: 0}]
  hour:
    steps: [{wait: 1h}, {ask: nap, with: 0}]
  relayed:
    steps: [{ask: relay, with: hour}]
  nap_or_hour:
    steps:
      - {parallel: [{ask: nap, with: 0.2, timeout: 30s}, {wait: 1h}]}
  hang:
    steps: [{ask: nap, with: 600, timeout: 200ms}]
  signed:
    steps: [{approve: leads}, {ask: pay, with: signed}]
  expiring:
    steps: [{approve: leads, timeout: 3d}]
  refund:
    steps: [{ask: nap, with: 0}, {wait: 1m}, {ask: pay, with: "${input}"}]
