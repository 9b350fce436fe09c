run "deploys_from_nothing" {
  assert {
    condition     = fly_deployment.shop.process_groups["app"].regions["iad"] == 2
    error_message = "The app does not have two machines in iad."
  }

  assert {
    condition     = fly_deployment.shop.image_digest == fly_image_build.shop.digest
    error_message = "The machines do not run the image that was built."
  }
}
