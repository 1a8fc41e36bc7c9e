/* Under capture, notices a program that changes the source of an upload that it has not waited for.
 *
 * The source is hashed when the upload is submitted, and again as each wait begins. The log names
 * the first wait that found a change; the rules judge whether the program could know it was safe.
 */
#ifndef LANESCOPE_UPLOADS_H
#define LANESCOPE_UPLOADS_H

#include "log.h"

void ls_upload_submitted(ls_id command, const void *source, size_t size);
/* For any command. An upload is then looked at once more. */
void ls_upload_ended(ls_id command);
/* Before a call that waits is logged. Moves its start to after the hashing. */
void ls_check_uploads(struct ls_call *wait);

#endif
