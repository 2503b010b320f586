version: 1
models:
  default: {url: "${env:MODEL_URL:-http://localhost:8000/v1}"}
memory:
  embeddings: "${env:EMBEDDINGS:-none}"
  access:
    "team:support": {read: [watcher], write: [note]}
    "team:handbook": {read: ["*"]}
    "conversation:board-*": {write: [ann]}
    "task:*": {read: [watcher]}
  quotas: {sales: 100kB}
agents:
  ann: {run: "clerks:clerk", owner: support}
  bob: {run: "clerks:clerk", owner: support}
  eve: {run: "clerks:clerk", owner: sales}
  watcher: {run: "clerks:watcher", owner: quality}
  spy: {run: "clerks:spy", owner: sales}
  desk:
    owner: support
    skills:
      quote:
        recall: {query: "${input}"}
        prompt: "${recalled}"
        ensure: "${output != 'bad'}"
        remember: [{text: "Quoted ${output}."}, {text: ""}]
      look:
        prompt: "${input}"
        tools: [memory.recall]
flows:
  note:
    steps: {ask: memory.remember}
  conclude:
    steps:
      - {id: finding, value: "${input}"}
      - {id: note, ask: memory.remember, with: {text: "${steps.finding}", scope: task}}
    return: "${steps.note.facts[0].text}"
  recall:
    steps:
      - {id: found, ask: memory.recall}
    return: "${steps.found.facts.map(fact, fact.text)}"
triggers:
  - {event: mail, flow: note, with: {text: "${event.data}", scope: "team:support"}}
