"""Write a first `redteam.yaml`, from a curl command if there is one."""
