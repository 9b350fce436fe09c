terraform {
  required_providers {
    fly = {
      source = "terraformproviderfly/fly"
    }
  }
}

# The token comes from FLY_API_TOKEN.
provider "fly" {
  org = "personal"
}
