version: 1
models:
  default: {url: "http://model.invalid/v1"}
agents:
  red: {run: "skills:thinker", owner: north}
  green: {run: "skills:thinker", owner: south}
  blue: {run: "skills:thinker", owner: south}
  teller: {run: "skills:teller", owner: bank}
groups:
  leads: [ann, bob]
  heads: [cy]
resources: {door: 1}
# Each history makes up its own steps for these.
flows:
  main: {steps: {value: null}}
  inner: {steps: {value: null}}
