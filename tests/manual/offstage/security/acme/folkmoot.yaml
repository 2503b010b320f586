version: 1
agents:
  acme-1: {owner: acme, skills: {price: {rules: [{then: 40}]}}}
