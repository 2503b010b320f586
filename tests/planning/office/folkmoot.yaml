version: 1
models:
  default: {url: "http://localhost:8000/v1"}
memory: {embeddings: none}
agents:
  chief:
    owner: desk
    skills:
      think: {input: {question: string}, output: {type: integer}, prompt: "${input.question}"}
  staff: {run: "staff:staff", owner: desk, callers: {payroll: [chief]}}
flows:
  planned: {steps: {plan: think, patterns: {select: {n: 3}}}}
  guarded: {steps: {plan: think, skills: [vetted, refund, payroll]}}
  reviewed: {steps: {review: {plan: think}}}
  revised: {steps: {plan: {review: think, rounds: 1}}}
  vetted: {steps: {approve: leads}}
  routed:
    steps:
      auto: think
      skills: [translate, calculate, shorten]
      patterns: {select: {n: 3}, review: {rounds: 1}, plan: {}}
