# An apply that finds a policy of its name shows the ID.
terraform import fly_network_policy.workers my-app,01JD3X7Q2M5ABK3X7Q2M5ABK3X
