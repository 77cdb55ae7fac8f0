/* embed.h: builds a file into the program. */
#ifndef DS_EMBED_H
#define DS_EMBED_H

/* Declares "name" as the file's text, with a NUL after it.  The path is from the top of the source tree. */
#define DS_EMBED(name, path)                                                                                           \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");                            \
    extern const char(name)[] __attribute__((visibility("hidden")))

#endif
