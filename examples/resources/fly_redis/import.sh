# An apply with the name of an existing database fails, and shows its ID.
terraform import fly_redis.cache aaV829vaMVQGbi5
