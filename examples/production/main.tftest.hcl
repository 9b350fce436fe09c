# Build the image, and then run: fly-emulator -- terraform test

# The test ends with a destroy.
variables {
  protected = false
}

run "applies_from_nothing" {
  assert {
    condition     = fly_deployment.shop.image_digest == fly_registry_image.shop.digest
    error_message = "The app does not run the image that was pushed."
  }

  assert {
    condition     = fly_postgres_cluster.shop.status == "ready"
    error_message = "The database is not ready."
  }
}

run "a_new_password_is_deployed" {
  variables {
    password_version = 2
  }

  assert {
    condition     = fly_deployment.shop.release_version == 2
    error_message = "The machines did not get the new password."
  }
}
