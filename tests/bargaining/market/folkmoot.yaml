version: 1

models:
  default:
    url: "${env:MODEL_URL:-}"
    local: HuggingFaceTB/SmolLM2-360M-Instruct

agents:
  ash:   {run: "traders:trader", owner: north}
  alder: {run: "traders:trader", owner: north}
  birch: {run: "traders:trader", owner: south}
  cedar: {run: "traders:trader", owner: west}

flows:
  sale:  # north sells, and south buys
    steps:
      negotiate: trade
      parties: [north, south]
      issues:
        price: {min: 0, max: 100}
        delivery: [post, courier]
      rounds: 3
      turn_timeout: 5m
  lots:
    steps:
      negotiate: trade
      parties: [north, south]
      issues: {price: [1, 12.5, 24, 36], fee: {max: 0}}
      constraints: {cap: {sum: [price, fee], max: 30}}
  discreet:
    steps:
      negotiate: trade
      parties: [north, south]
      with: "${input.shared}"
      private: "${input.private}"
      issues: {price: {min: 0, max: 100}, delivery: [post, courier]}
      rounds: 3
  nap:
    steps: {wait: 1d}
  pie:
    steps:
      negotiate: share
      parties: [north, south]
      issues: {share: {type: number, min: 0, max: 1}}
      rounds: "${input.rounds}"
  land:
    steps:
      negotiate: settle
      issues: {north: {max: 12}, south: {max: 12}, west: {max: 12}}
      constraints: {acres: {sum: [north, south, west], max: 12}}
      rounds: 6
      mediate: true
