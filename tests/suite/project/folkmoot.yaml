version: 1
agents:
  clerk:   {run: "clerks:clerk", owner: office, callers: {secret: [inner, narrow]}}
  narrow:  {run: "clerks:narrow", owner: annex}
  till:    {run: "clerks:till", owner: finance}
  rival:   {run: "clerks:rival", owner: annex}
  billing: {owner: finance, coordinator: true}
groups:
  leads: [ana, ben]
flows:
  inner:
    steps: {ask: secret}
  invoice:
    coordinator: billing
    input: {n: integer}
    steps: [{ask: double, with: "${input.n}"}]
  outer:
    steps: {ask: invoice, with: {n: "${input}"}}
  persistent:
    steps: {ask: pay_then_trip, retry: 2}
  hurried:
    steps: {ask: doubtful, timeout: 1s}
  ask_again:
    steps: {ask: decline, retry: 3}
  three_approvals:
    steps:
      - parallel:
          - {id: first, approve: leads, with: one}
          - {id: second, approve: leads, with: two}
          - {id: third, approve: leads, with: three}
          - {ask: double, with: 1}
  long:
    budget: {hops: 50}
    steps:
      - {id: made, ask: double, with: 21}
      - {ask: relay}
    finally: {ask: note, with: "${input + ' tidied after ' + error.code}"}
  two_steps:
    steps:
      - {approve: leads}
      - {ask: note}
  around:
    steps: {ask: two_steps}
  limited:
    budget: {hops: 7}
    steps: {ask: ping}
  heard:
    steps: {ask: note}
  branches:
    steps:
      - {id: shared, value: [1]}
      - parallel: [{ask: grow, with: "${steps.shared}"}, {ask: grow, with: "${steps.shared}"}]
triggers:
  - {event: com.example.petition, flow: two_steps}
  - {event: com.example.said, flow: heard, with: "${'trigger heard ' + event.data}"}
