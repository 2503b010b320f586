version: 1

models:
  default:  # the server at MODEL_URL when that is set, else a small model on this machine
    url: "${env:MODEL_URL:-}"
    name: "${env:MODEL_NAME:-}"
    api_key: "${env:MODEL_API_KEY:-}"
    local: HuggingFaceTB/SmolLM2-360M-Instruct
memory: {embeddings: none}  # holds what `organised` has learned
agents:
  solver:
    owner: maths
    skills:
      solve:
        input: {question: string}
        prompt: "${input.question}\nWork it out in a few short steps, and end with the number."
        max_tokens: 160
  checker:
    owner: quality
    skills:
      check:
        prompt: "Check a solution to this problem: ${input.question}"
        max_tokens: 80
      pick:
        prompt: "Compare solutions to this problem: ${input.question}"
        max_tokens: 16
  chief:
    owner: maths
    skills:
      think: {input: {question: string}, prompt: "${input.question}", max_tokens: 256}
  calculator:
    owner: maths
    skills:
      add:
        input: &pair {a: number, b: number}
        rules: [{then: "${double(input.a) + double(input.b)}"}]
      subtract:
        description: Takes b from a.
        input: *pair
        rules: [{then: "${double(input.a) - double(input.b)}"}]
      multiply:
        input: *pair
        rules: [{then: "${double(input.a) * double(input.b)}"}]
      divide:
        description: Divides a by b.
        input: *pair
        rules: [{then: "${double(input.a) / double(input.b)}"}]
  logician: {run: "logic:logician", owner: quality}
flows:
  single:
    input: &problem {question: string}
    steps: {ask: solve}
  reviewed:
    input: *problem
    steps: {review: solve, critic: check, compare: number}
  selected:
    input: *problem
    steps: {select: solve, n: 5, compare: number}
  debated:
    input: *problem
    steps: {debate: solve, n: 3, rounds: 1, compare: number}
  judged:
    input: *problem
    steps: {debate: solve, n: 3, rounds: 1, compare: number, advocate: true, judge: pick}
  nested:
    input: *problem
    steps: {select: {review: solve, critic: check, rounds: 1, compare: number}, n: 3, compare: number}
  by_meaning:  # compares last lines with an inference model, where there may be no number
    input: *problem
    steps: {debate: solve, n: 3, rounds: 1, compare: line, nli: infer}
  clarified:  # asks you, if five tries disagree
    input: *problem
    steps: {clarify: solve, compare: number}
  planned:
    input: *problem
    steps: {plan: think, skills: [add, subtract, multiply, divide], patterns: [], replans: 1}
  organised:
    input: *problem
    steps:
      auto: think
      skills: solve
      patterns: {select: {n: 5, compare: number}, review: {critic: check, compare: number}}
