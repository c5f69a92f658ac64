/* The memory of a test program on a Cortex-M. The defaults are those of Arm's MPS2 boards; for
 * another, give the linker --defsym=evocov_ram_size=0x20000 and the like before this script. */
MEMORY
{
    FLASH (rx) : ORIGIN = DEFINED(evocov_flash_start) ? evocov_flash_start : 0,
                 LENGTH = DEFINED(evocov_flash_size) ? evocov_flash_size : 4M
    RAM (rw) : ORIGIN = DEFINED(evocov_ram_start) ? evocov_ram_start : 0x20000000,
               LENGTH = DEFINED(evocov_ram_size) ? evocov_ram_size : 4M
}

ENTRY(evocov_board_start)

SECTIONS
{
    .text : {
        KEEP(*(.evocov_vectors))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(4);
        evocov_constructors = .;
        KEEP(*(SORT(.init_array.*) .init_array))
        evocov_constructors_end = .;
    } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    .noinit (NOLOAD) : { *(.noinit) } > RAM
    .data : ALIGN(64) {
        evocov_data_start = .;
        *(.data .data.*)
        evocov_data_end = .;
    } > RAM AT > FLASH
    evocov_data_image = LOADADDR(.data);
    .bss (NOLOAD) : {
        *(.bss .bss.* COMMON)
        evocov_bss_end = .;
    } > RAM

    evocov_stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
