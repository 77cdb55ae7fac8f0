/* route.h: the API as data.  The same rows answer requests and make the OpenAPI document. */
#ifndef DS_CONSOLE_ROUTE_H
#define DS_CONSOLE_ROUTE_H

#include <stdbool.h>

#include "console/api/api.h"

#define DS_MAX_PARAMETERS 16

typedef enum ParameterType
{
    PARAMETER_TEXT,
    PARAMETER_INTEGER,
    PARAMETER_BOOLEAN,
    PARAMETER_DATE,
    PARAMETER_TIME,
    PARAMETER_OBJECT,
    PARAMETER_TEXTS, /* in a query string, a list has commas between its items */
    PARAMETER_INTEGERS,
    PARAMETER_DATES,
    PARAMETER_TIMES,
} ParameterType;

/* It comes from the path if that has {name}; or else from the query string of a GET, and the body of a POST. */
typedef struct Parameter
{
    const char *name;
    ParameterType type;
    const char *description;
    bool is_required;
    const char *fallback; /* for one that is left out; NULL leaves that to the SQL */
    long long minimum;    /* these two bound an integer, or the length of a list, if the maximum is not 0 */
    long long maximum;
} Parameter;

typedef enum OperationKind
{
    OPERATION_CALL,
    OPERATION_EACH_RUN, /* one call for each item of the first parameter, in one statement */
    OPERATION_IMPORT,   /* the whole body is the first parameter */
    OPERATION_PLAN,     /* the function returns rows, which are summed up */
} OperationKind;

/* One of the functions that a route may mean, and the parameters that choose it. */
typedef struct Variant
{
    const char *function;
    const char *parameters[2];
} Variant;

/* A call of a function in schema dsched.  The route's first parameter goes by position, and the others by name. */
typedef struct Operation
{
    const char *function;
    const Variant *variants; /* in place of a function; ends with a row of zeros */
    OperationKind kind;
    const char *result;     /* the field that gets the function's value, if it makes something */
    const char *collection; /* the path under which that is found */
} Operation;

typedef struct Route
{
    const char *method;
    const char *path; /* whole, as in /api/v1/runs/{run_id} */
    const char *name; /* OpenAPI's operationId */
    const char *summary;
    const char *schema;       /* the answer's type, as schemas.json writes one: Run, or Page<Run> */
    const char *content_type; /* NULL for JSON */

    /*
     * A read.  $n is the nth parameter, cast to its SQL type by the query; a process comes as the views show it.  The
     * one value is the body, and no row is 404.
     */
    const char *query;

    const Operation *operation; /* in place of a query */

    Parameter parameters[DS_MAX_PARAMETERS];
} Route;

/* Each ends with a row of zeros. */
extern const Route ds_run_reads[];
extern const Route ds_status_reads[];
extern const Route ds_process_reads[];
extern const Route ds_backfill_reads[];
extern const Route ds_operations[];

/* In the query string of every operation. */
extern const Parameter ds_preview_parameter;

/* Every table of routes, and then NULL. */
extern const Route *const ds_route_tables[];

extern int ds_count_parameters(const Route *route);
extern bool ds_is_in_path(const Route *route, const Parameter *parameter);

#endif
