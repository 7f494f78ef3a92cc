"""The chat protocols that `protocol: NAME` stands for. Each module has one."""
