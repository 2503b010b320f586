version: 1
agents:
  a: {owner: ash, skills: {do: {rules: [{then: 1}]}}}
  b: {owner: beech, skills: {do: {rules: [{then: 1}]}}}
