/* Another unit, whose function a test of device.c may script. */
int checksum(int value) { return value ^ 0x55; }
