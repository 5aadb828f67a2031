"""What a modeller asks of a network: scenarios, tolls, skims, routes and checks."""
