version: 1

models:
  default:  # the server at MODEL_URL when that is set, else a small model on this machine
    url: "${env:MODEL_URL:-}"
    name: "${env:MODEL_NAME:-}"
    api_key: "${env:MODEL_API_KEY:-}"
    local: HuggingFaceTB/SmolLM2-360M-Instruct

agents:
  words:   {run: "classifiers:words", owner: search}      # these three offer `classify`
  letters: {run: "classifiers:letters", owner: analytics}
  senses:  {run: "classifiers:senses", owner: research}
  warm:    {run: "writers:warm", owner: support}          # these two offer `draft`
  formal:  {run: "writers:formal", owner: agency}
  checker: {run: "checker:checker", owner: compliance}

flows:
  triage:
    input: {text: string}
    steps:
      # When all three differ, follow the embeddings: alone, they are right most often.
      - {id: intent, vote: classify, with: {text: "${input.text}"}, ties: [research]}
    return:
      intent: "${steps.intent.winner}"
      support: "${steps.intent.support}"
      escalate: "${steps.intent.support < 1.0}"

  answer:
    input: {text: string}
    steps:
      - {id: triage, ask: triage, with: {text: "${input.text}"}}
      - id: approved
        ask: look_up
        with: {intent: "${steps.triage.intent}", escalate: "${steps.triage.escalate}"}
      # The model never sees the ticket, so nothing that a customer writes can steer it.
      - {id: draft, ask: draft, with: {approved: "${steps.approved}"}}
      - {id: check, ask: check, with: {draft: "${steps.draft}", approved: "${steps.approved}"}}
    return:
      intent: "${steps.triage.intent}"
      support: "${steps.triage.support}"
      escalate: "${steps.triage.escalate}"
      reply: "${steps.check.passed ? steps.draft : steps.approved}"
      wording: "${steps.check.passed ? 'model' : 'approved'}"
      reason: "${steps.check.reason}"

policies:  # A classifier that goes wrong is left out of the vote, until it agrees with the others again.
  - {when: [accuracy, drift], skills: classify, do: quarantine}

triggers:
  - {event: com.example.ticket.created, flow: answer, with: "${event.data}"}
