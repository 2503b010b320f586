version: 1
services:
  coordinator: {replicas: "${env:REPLICAS}"}
models:
  default: {url: "${env:MODEL_URL}", name: scripted}
memory: {embeddings: none}
agents:
  clerk: {run: "staff:clerk", owner: one, replicas: "${env:REPLICAS}"}
  rival: {run: "staff:rival", owner: two}
flows:
  bid: {steps: {ask: square}}
  vote: {steps: {id: vote, vote: square}, return: "${steps.vote.winner}"}
  timer: {steps: [{wait: 1200ms}, {ask: rival.square}]}
  payment: {steps: {ask: pay}}
  letter: {steps: {ask: write, retry: 3}}
triggers:
  - {event: com.example.number, flow: bid}
