version: 1

agents:
  first:  {run: "campers:first", owner: uphill}
  second: {run: "campers:second", owner: lakeside}

flows:
  split:
    input: {type: object, required: [id], properties: {id: {type: [integer, string]}}}
    steps:
      - id: talks
        negotiate: haggle
        with: {id: "${input.id}"}  # all that the campers are told
        parties: [uphill, lakeside]
        issues:  # the units that the first party gets; the second gets the rest
          food:     {min: 0, max: 3, split: true}
          water:    {min: 0, max: 3, split: true}
          firewood: {min: 0, max: 3, split: true}
        rounds: 10
    return: {deal: "${steps.talks.deal}"}
