"""The handlers of the contract. `rpc.contract` documents each method."""
