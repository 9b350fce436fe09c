# `fly mpg list` shows the ID.
terraform import fly_postgres_cluster.main z23750v7myl096d1
