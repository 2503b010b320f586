version: 1
models:
  default: {url: "http://127.0.0.1:9/v1", name: scripted, price: {input: 1000, output: 2000}}
agents:
  words:   {run: "desk:sorter", owner: search}
  letters: {run: "desk:sorter", owner: analytics}
  senses:  {run: "desk:sorter", owner: research}
  clerk:   {run: "desk:clerk", owner: office}
  warm:    {run: "desk:writer", owner: support}
  formal:  {run: "desk:writer", owner: agency}
  till:    {run: "desk:till", owner: finance}
  broker:  {run: "desk:lead", owner: office}
groups:
  leads: [ana, ben]
flows:
  triage:
    steps: {id: intent, vote: classify, ties: [search]}
    return: "${steps.intent.winner}"
  answer:
    steps:
      - {id: topic, ask: triage}
      - {id: reply, ask: draft, with: "${steps.topic}"}
  refund:
    steps:
      - {id: topic, ask: triage}
      - if: "${steps.topic == 'refund'}"
        steps:
          - {id: order, ask: look_up}
          - {id: sign, approve: leads, if: "${steps.order.cents > 1000}", timeout: 2d}
          - {id: payment, ask: pay, with: "${steps.order.cents}"}
    return: {topic: "${steps.topic}", payment: "${steps.payment}"}
  case:
    steps: [{ask: refund}, {ask: draft, with: refunds}]
  price:
    steps:
      - {id: order, ask: look_up}
      - {id: aside, ask: words.classify}
      - {id: half, ask: halve, with: "${steps.order.cents}"}
  tallied:
    steps: {id: order, ask: look_up, with: "${input.text}"}
    return: "${steps.order.cents + input.fee}"
  shipping:
    steps:
      - {id: rest, wait: 1h}
      - {id: order, value: 41}
      - {id: paid, wait: {event: paid, key: "${steps.order}", since: 1h}, timeout: 1d}
      - {id: half, ask: halve, with: "${steps.paid}"}
  paying:
    steps: {id: tell, wake: {event: paid, key: 41}}
  stuck:
    steps:
      - {id: fine, ask: halve, with: 8}
      - {id: late, ask: never, timeout: 0.2s}
  held_up:
    steps: {id: deal, ask: broker.pass_on, timeout: 2s}
  tolerant:
    steps:
      - {id: extra, ask: words.classify, catch: {value: none}}
      - {id: order, ask: look_up}
  brokered:
    steps:
      - {id: text, value: "${input}"}
      - {id: deal, ask: settle, with: "${steps.text}"}
  everything:
    budget: {tokens: 5000000, hops: 10000}
    steps:
      - {id: again, ask: flaky, retry: 1}
      - {id: late, ask: never, timeout: 0.2s, catch: {value: "${error.code}"}}
      - {wait: 7d}
      - id: race
        parallel: [{ask: never}, {ask: halve, with: 8}, {ask: halve, with: 6}, {wait: 1h}]
        need: any
      - {id: n, value: 40}
      - loop: {id: small, ask: halve, with: "${index == 0 ? steps.n : steps.small}"}
        until: "${steps.small < 6}"
      - {id: each, parallel: {ask: answer}, over: [money, hello, money]}
      - {id: deal, ask: settle}
    return: "${steps}"
