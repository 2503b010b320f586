version: 1
agents:
  desk:
    owner: support
    skills:
      route:
        rules:
          - {if: "${input.text.contains('card')}", then: cards}
          - {then: general}
flows:
  sort:
    description: Says which team should answer a customer's ticket.
    input: {text: string}
    steps: [{id: team, ask: route}]
    return: {team: "${steps.team}"}
triggers:
  - {event: com.example.ticket.created, flow: sort, with: {text: "${event.data.body}"}}
