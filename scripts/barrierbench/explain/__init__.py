"""Why a barrier costs what it does. Needs only the standard library, as a fleet's machines do."""
