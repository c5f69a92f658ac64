#ifndef METER_H
#define METER_H

enum level { LEVEL_LOW, LEVEL_NORMAL, LEVEL_HIGH };

/* Defined by the board, and so by no unit of this project. */
unsigned char adc_read(int channel);

int scale(unsigned char raw);
enum level meter_level(void);

#endif
