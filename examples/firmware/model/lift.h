/* The control model of a window lift with pinch protection, in fixed point and in the manner of a
 * code generator. lift_step runs every millisecond. */
#ifndef LIFT_H
#define LIFT_H

#include <limits.h>

#if ULONG_MAX != 0xFFFFFFFFUL || LONG_MAX != 0x7FFFFFFFL
#error "This code was generated for a processor whose long has 32 bits."
#endif

typedef unsigned char boolean_T;
typedef unsigned char uint8_T;
typedef short int16_T;
typedef unsigned short uint16_T;
typedef long int32_T;
typedef unsigned long uint32_T;

#define MAX_int16_T ((int16_T)32767)
#define MIN_int16_T ((int16_T)-32768)
#define MAX_int32_T ((int32_T)2147483647L)
#define MIN_int32_T ((int32_T)(-2147483647L - 1L))

typedef enum { Request_None, Request_Up, Request_Down } Request;
typedef enum { Mode_Idle, Mode_ManualUp, Mode_ManualDown, Mode_AutoUp, Mode_AutoDown, Mode_Reversing, Mode_Blocked } Mode;

#define FAULT_SENSOR 0x01U
#define FAULT_SUPPLY 0x02U
#define FAULT_THERMAL 0x04U
#define FAULT_SWITCH 0x08U
#define FAULT_STALL 0x10U

/* Inputs */
typedef struct {
    boolean_T up;
    boolean_T down;
    boolean_T sensors_ok;
    int16_T hall_count;                /* wraps around */
    uint16_T current;                  /* 10 mA */
    uint16_T supply;                   /* 5 mV */
} ExtU_lift_T;

/* Outputs */
typedef struct {
    int16_T duty;                      /* thousandths */
    uint8_T opening;                   /* percent */
    uint8_T faults;
    boolean_T pinched;
} ExtY_lift_T;

/* States */
typedef struct {
    int32_T position;                  /* pulses below the top */
    int32_T speed;                     /* pulses a second, Q8 */
    int32_T integrator;                /* Q16 */
    int32_T current_mean;              /* Q8 */
    uint32_T heat;
    int32_T reverse_to;
    int16_T hall_delay;
    int16_T duty_delay;
    uint16_T mode_ticks;
    uint16_T stall_ticks;
    uint16_T stuck_ticks;
    uint8_T debounce_ticks;
    uint8_T pinch_count;
    Request raw_delay;
    Request request;
    Mode mode;
    boolean_T is_hot;
    boolean_T is_supply_bad;
    boolean_T is_calibrated;
} DW_lift_T;

/* Calibration */
typedef struct {
    int32_T travel;
    int32_T seal_zone;
    int32_T reverse_distance;
    uint32_T heat_limit;
    uint32_T heat_release;
    int16_T speed_up;
    int16_T speed_down;
    int16_T gain_p;                    /* Q8 */
    int16_T gain_i;                    /* Q8 */
    int16_T slew;
    uint16_T supply_low;
    uint16_T supply_high;
    uint16_T supply_hysteresis;
    uint16_T stall_current;
    uint16_T supply_points[5];
    uint16_T pinch_margins[5];
} P_lift_T;

extern ExtU_lift_T lift_U;
extern ExtY_lift_T lift_Y;
extern P_lift_T lift_P;

void lift_initialize(void);
void lift_step(void);

#endif
