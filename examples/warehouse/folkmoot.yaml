version: 1

agents:
  ada: {run: "robots:robot", owner: dayfleet}
  bea: {run: "robots:robot", owner: dayfleet}
  cal: {run: "robots:robot", owner: hirefleet}

resources:
  aisle: 1  # one robot at a time, in each aisle

flows:
  shift:
    input: {picks: array}
    steps:
      - loop:
          - id: batch  # what the robots had no room for waits for the next batch
            assign: tender
            with: "${index == 0 ? input.picks : steps.batch.unassigned}"
            lowest: true
            timeout: 10s
          - id: trips
            parallel: {ask: trip, with: {robot: "${item.agent}", pick: "${item.job}"}}
            over: "${steps.batch.assignments}"
          - id: batches
            value: "${(index == 0 ? [] : steps.batches) + [steps.trips]}"
        until: "${size(steps.batch.assignments) == 0 || size(steps.batch.unassigned) == 0}"
        max: 100
    return:
      batches: "${steps.batches.filter(trips, size(trips) > 0)}"
      left: "${steps.batch.unassigned}"

  trip:  # A robot keeps its aisle until it is in the next, so two that swap aisles deadlock.
    steps:
      - hold: "aisle/${input.pick.aisle}"
        lease: 30s
        retry: 5  # the one that is pre-empted backs out, and comes again
        steps:
          - {ask: enter, agent: "${input.robot}", with: "${input.pick.aisle}"}
          - hold: "aisle/${input.pick.to}"
            if: "${input.pick.to != input.pick.aisle}"
            lease: 30s
            steps: {ask: enter, agent: "${input.robot}", with: "${input.pick.to}"}
    return: {item: "${input.pick.item}", robot: "${input.robot}"}
