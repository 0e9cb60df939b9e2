/* JSON through cJSON. */
#ifndef GP_FORMATS_METADATA_JSON_H
#define GP_FORMATS_METADATA_JSON_H

#include <cJSON.h>

/* NULL if the text does not start with JSON. Any thread may call it. */
cJSON *gp_json_parse(const char *text);

/* A member as a number, also where it is quoted; 0 if it is none. `object` may be NULL. */
double gp_member_number(const cJSON *object, const char *key);
const char *gp_member_string(const cJSON *object, const char *key); /* NULL if it is none */

#endif
