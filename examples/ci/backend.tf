terraform {
  required_version = ">= 1.10"

  # The state of a preview is at previews/pr-NUMBER/shop.tfstate.
  backend "s3" {
    bucket               = "example-terraform-state"
    region               = "us-east-1"
    key                  = "shop.tfstate"
    workspace_key_prefix = "previews"
    use_lockfile         = true
  }
}
