version: 1
agents:
  clerk: {run: "desks:clerk", owner: office}
  rival: {run: "desks:rival", owner: annex}
  till:  {run: "desks:till", owner: finance}
groups:
  leads: [lead]
flows:
  complain:
    steps:
      - {id: reply, ask: reply}
      - {id: tone, vote: judge}
      - {id: paid, ask: refund}
    return: {reply: "${steps.reply}", paid: "${steps.paid}"}
  escalate:
    steps:
      - {approve: leads, with: "${input}"}
      - {ask: reply}
    finally: {ask: tidy}
  remind:
    steps:
      - {wait: 2h}
      - {ask: reply}
  await_parcel:
    steps:
      - {wait: {event: com.example.parcel, key: "${input}"}}
services:
  auditor: {trim_after: "${env:TRIM_AFTER}"}
triggers:
  - {event: com.example.complaint, flow: complain, with: "${event.data}"}
  - {event: com.example.parcel, wake: "${event.data}"}
