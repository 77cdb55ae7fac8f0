/* log_lines.h: turns the raw bytes of a log, cut anywhere, into lines of text in the database's encoding. */
#ifndef DS_LOG_LINES_H
#define DS_LOG_LINES_H

typedef void (*LineSink)(void *context, const char *line, int length);

typedef struct LineDecoder LineDecoder;

extern LineDecoder *ds_line_decoder_create(LineSink sink, void *context);
extern void ds_line_decoder_write(LineDecoder *decoder, const char *bytes, int length);

/* Ends a line that was begun, if there is one.  Writing may go on afterwards. */
extern void ds_line_decoder_flush(LineDecoder *decoder);

/* The same in mid-log, where writing goes no further.  Returns how many bytes of a character cut short it left out. */
extern int ds_line_decoder_break(LineDecoder *decoder);

#endif
