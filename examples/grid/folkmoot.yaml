version: 1
agents:
  # `keeps` is each firm's own rule: its load goes only into a secure sum of these very four.
  harbour: {run: "grid:substation", owner: amber, keeps: &rule {load: {among: [amber, birch, cobalt, dune]}}}
  mill:    {run: "grid:substation", owner: birch, keeps: *rule}
  quarry:  {run: "grid:substation", owner: cobalt, keeps: *rule}
  weir:    {run: "grid:substation", owner: dune, keeps: *rule}
flows:
  balance:
    description: Find what the shared line carries, and sell what is left of it.
    input: {hour: integer, capacity: number}
    steps:
      # With a firm missing, the line would seem emptier than it is. So all four must take part.
      - id: total
        aggregate: load
        method: sum
        secure: true
        threshold: 4
        with: {hour: "${input.hour}"}
        timeout: 60s
      - {id: spare, value: "${int(double(input.capacity) - steps.total.value)}"}
      - id: sale
        if: "${steps.spare > 0}"
        auction: bid
        with: {megawatts: "${steps.spare}"}
        lots: {megawatts: "${steps.spare}"}
        reserve: 5
        timeout: 60s
    return:
      load: "${steps.total.value}"
      spare: "${steps.spare}"
      awards: "${steps.sale == null ? [] : steps.sale.awards}"
