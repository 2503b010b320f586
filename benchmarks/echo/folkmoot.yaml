version: 1
agents:
  a: {run: "agents:parrot", owner: one}
  b: {run: "agents:parrot", owner: two}
  c: {run: "agents:parrot", owner: three}
flows:
  fan_out:
    steps:
      - parallel: [{ask: a.echo}, {ask: b.echo}, {ask: c.echo}]
  over:
    steps:
      - {parallel: {ask: a.echo}, over: "${input}"}
  week:
    steps:
      - {wait: 7d}
