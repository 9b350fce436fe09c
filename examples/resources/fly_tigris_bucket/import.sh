# An apply with the name of an existing bucket fails, and shows its ID. An imported bucket has no keys.
terraform import fly_tigris_bucket.uploads x7MqK30LpZ4Rw9e
