version: 1
models: {default: {url: "http://localhost:8000/v1"}}
agents:
  ada: {run: "sorters:ada", owner: north}
  bob: {run: "sorters:bob", owner: south}
  cy:  {run: "sorters:cy", owner: west}
groups:
  leads: [ana]
flows:
  poll: {steps: {vote: classify}}
  sort: {steps: {ask: classify}}
  thrifty: {budget: {tokens: 1000}, steps: {vote: classify}}
  slow: {steps: [{wait: 1m}, {value: finished}]}
  point: {steps: {value: null}}
monitor:
  detectors:
    outvoted: {run: "watchers:Dissent", most: 3}
    pointed: {run: "watchers:Pointed"}
policies:
  - {when: [dissent, rogue], do: quarantine, probation: 4, pass_mark: 1}
  - {when: banned, do: quarantine, until: cleared}
  - {when: shaky, do: lower_trust, trust: 0.1}
  - {when: risky, do: require_approval, group: leads}
  - {when: costly, do: pause}
  - {when: doomed, do: cancel}
  - {when: noise, do: ignore}
