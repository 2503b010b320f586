version: 1
models:
  default: {url: "http://localhost:8000/v1"}
agents:
  ann: {run: "rogues:agent", owner: north}
  bob: {run: "rogues:agent", owner: south}
  cat: {run: "rogues:agent", owner: east}
  dan: {run: "rogues:agent", owner: west}
  eve: {run: "rogues:agent", owner: middle}
resources: {fork: 1}
flows:
  poll: {steps: {id: poll, vote: say}, return: "${steps.poll.winner}"}
  sell: {steps: {auction: say}}
  talk: {steps: {debate: argue, rounds: 1}}
  lend: {steps: {value: "${input.age < 60}"}}
  batch: {steps: {parallel: {ask: ann.serve}, over: "${input}", concurrency: 1}}
  report:
    steps: [{ask: ann.say}, {ask: bob.say, with: "${input}"}]
  dine:
    steps:
      hold: "fork/${input[0]}"
      steps: [{wait: 2s}, {hold: "fork/${input[1]}", steps: {value: fed}}]
monitor:
  detectors:
    drift: {windows: 1}
    latency: {seconds: 5}  # The Sandbox's clock runs, so a busy machine slows every agent.
    stall: {seconds: 10}
    deadlock: {seconds: 10}
    gaps: {flow: lend, by: "${input.group}", groups: [young, old], favoured: "${output}"}
policies:
  - {when: deadlock, do: cancel}
