terraform import fly_postgres_extension.vector z23750v7myl096d1,fly-db,vector
