version: 1

models:
  default:  # the server at MODEL_URL when that is set, else a small model on this machine
    url: "${env:MODEL_URL:-}"
    name: "${env:MODEL_NAME:-}"
    api_key: "${env:MODEL_API_KEY:-}"
    local: HuggingFaceTB/SmolLM2-360M-Instruct

agents:
  clerk:  {run: "refund:clerk", owner: support}
  payer:  {run: "refund:payer", owner: finance, callers: [refund]}  # no way round the approval
  mailer: {run: "refund:mailer", owner: support}

groups:
  leads: [lead]
  heads: [head]

flows:
  refund:
    input: {order: string, complaint: string}
    budget: {tokens: 4000}
    steps:
      - {id: order, ask: look_up, with: {id: "${input.order}"}}
      - id: decision
        ask: decide
        with: {order: "${steps.order}", complaint: "${input.complaint}"}
        retry: 1
      - if: "${steps.decision.refund}"
        steps:
          - approve: leads
            if: "${steps.order.cents > 10000}"
            with: {order: "${steps.order}", reason: "${steps.decision.reason}"}
            timeout: 2d
            escalate: heads
          - {id: payment, ask: pay, with: "${steps.order}", retry: 3}
    return:
      refunded: "${steps.decision.refund}"
      reason: "${steps.decision.reason}"
      payment: "${steps.payment}"
