version: 1
models:
  default: {url: "http://localhost:8000/v1"}
agents:
  a:
    run: "parties:party"
    owner: ash
    keeps: &keeps
      guarded: {among: 4}
      rationed: {budget: 1}
      sworn: {among: [ash, beech, cedar, dogwood, elm]}
  b: {run: "parties:party", owner: beech, keeps: *keeps}
  c: {run: "parties:party", owner: cedar, keeps: *keeps}
  d: {run: "parties:party", owner: dogwood, keeps: *keeps}
  e: {run: "parties:party", owner: elm, keeps: *keeps}
  e2: {run: "parties:party", owner: elm, keeps: *keeps}
  f: {run: "parties:bystander", owner: fir}
  g: {run: "parties:bystander", owner: gum}
  h: {run: "parties:bystander", owner: holly}
  i: {run: "parties:bystander", owner: ivy}
  prier: {run: "parties:prier", owner: ash}
flows:
  mean: {steps: {aggregate: update}}
  median: {steps: {aggregate: update, method: median}}
  trimmed: {steps: {aggregate: update, method: trimmed_mean, byzantine: 2}}
  krum: {steps: {aggregate: update, method: krum, byzantine: 2}}
  secure: {steps: {aggregate: reading, method: sum, secure: true}}
  estimated: {steps: {aggregate: estimate, secure: true}}
  gossip: {steps: {aggregate: proposal, gossip: true}}
  chat: {steps: {aggregate: proposal, gossip: true, rounds: 3}}
  noisy:
    steps: {aggregate: salary, private: {epsilon: 0.1, bounds: [0, 10], budget: 0.3}}
  faint:
    steps: {aggregate: reading, secure: true, private: {epsilon: 1000, bounds: [0, 10], budget: 1000000}}
  retried:
    steps:
      aggregate: update
      method: krum
      private: {epsilon: 1, bounds: [0, 10], budget: 1}
      retry: 1
  greedy:
    steps: {aggregate: rationed, private: {epsilon: 0.6, bounds: [0, 10], budget: 1000}}
  among_three: {steps: {aggregate: guarded, secure: true, threshold: 3}}
  among_four: {steps: {aggregate: guarded, secure: true, threshold: 4}}
  all_but_one: {steps: {aggregate: sworn, secure: true, threshold: 4}}
  paxos: {steps: {agree: proposal}}
  certify: {steps: {agree: proposal, byzantine: 1}}
  solve: {steps: {solve: wishes}}
