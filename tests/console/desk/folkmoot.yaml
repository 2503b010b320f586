version: 1
models:
  default: {url: "${env:MODEL_URL}", name: scripted, price: {input: 1000, output: 2000}}
agents:
  words:  {run: "desk:sorter", owner: search}
  senses: {run: "desk:sorter", owner: research}
  warm:   {run: "desk:writer", owner: support}
  till:   {run: "desk:till", owner: finance}
groups:
  leads: [ana, ben]
flows:
  answer:
    steps:
      - {id: intent, vote: classify, with: "${input.text}"}
      - {id: reply, ask: draft, with: "${steps.intent.winner}"}
    return: {intent: "${steps.intent.winner}", reply: "${steps.reply}"}
  refund:
    steps:
      - {id: intent, vote: classify, with: "${input.text}"}
      - {id: sign, approve: leads, with: "${input}"}
      - {id: payment, ask: pay, with: "${input.cents}"}
  split:
    steps: {select: [{ask: classify, with: money}, {value: "${input}"}]}
  sweep:
    steps: {id: each, parallel: {ask: classify, with: "${item}"}, over: "${input}"}
monitor:
  detectors: {sulks: {run: "desk:Sulks"}}
policies:
  - {when: sulky, do: lower_trust}
