version: 1
models:
  default: {url: "${env:MODEL_URL:-http://localhost:8000/v1}"}
agents:
  chief:
    owner: desk
    skills: {think: {prompt: "${input.question}"}}
  clerk:
    owner: desk
    skills:
      price:
        description: Gives the price of a product.
        input: {product: string}
        rules: [{if: "${input.product == 'kettle'}", then: 30}]
      write:
        description: Writes a reply to a customer.
        input: {facts: string}
        prompt: "Tell the customer: ${input.facts}"
flows:
  answer:
    steps: {plan: think, skills: [price, write]}
