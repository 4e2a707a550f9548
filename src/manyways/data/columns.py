from manyways.data.names import plain as plain  # alias
